"""The notes and errors of sweeps."""
