"""``glmnet``, ``cv_glmnet`` and their companions, which give R's numbers at R's defaults."""
