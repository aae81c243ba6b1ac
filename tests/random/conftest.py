from isolation import empty_folder  # noqa: F401
