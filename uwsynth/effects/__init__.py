"""What varies across the picture, written once for both back ends. `xp` is NumPy, torch or `compiled.maths`."""
