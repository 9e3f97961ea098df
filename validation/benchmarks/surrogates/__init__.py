"""The default model beside sparse polynomial chaos, kriging and boosting, from the same runs."""
