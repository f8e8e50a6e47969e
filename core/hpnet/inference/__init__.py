"""Running a bundle on a device, and deciding each image."""
