"""The Residual Diffuser of the HouseTour paper: how a person moves between known poses, beyond a spline."""
