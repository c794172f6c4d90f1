"""Two tutorials, rerun through the same backends and the same judge as `compare`."""
