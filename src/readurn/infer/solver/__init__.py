"""The certified solver: block Newton steps on expected counts x, maximising sum n ln d - sum x."""
