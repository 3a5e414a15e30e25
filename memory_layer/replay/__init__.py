"""Running a case again: on a model in Gazebo, or against other versions, as a test."""
