"""Taking images and their references out of the database, at an admin's request."""
