"""Checking the native engine against R.

``validate`` is the way in, and ``verdict`` decides the outcome. Each ``compare_*`` file runs one procedure on both
sides, and ``agreement`` measures the differences. ``other_steps`` and ``at_optimum`` look for known causes of one.
``optimality``, ``losses`` and ``ties`` referee between the sides, and so use neither engine.
"""
