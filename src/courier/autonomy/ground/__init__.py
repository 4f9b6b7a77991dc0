"""What point clouds show of the ground. The gate and perception each run this for themselves."""
