"""Checking the native engine against R.

``validation`` is the way in, and ``verdict`` decides the outcome. Each ``compare_*`` file runs one procedure on both
sides, and ``agreement`` measures the differences. ``optimality``, ``losses`` and ``ties`` referee between the two, and
so use neither engine.
"""
