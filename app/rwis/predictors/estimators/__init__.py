"""The published methods that scikit-learn lacks, as scikit-learn estimators. None knows of weather."""
