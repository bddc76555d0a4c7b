"""The native module. This is no API: import `hsaco`."""
