"""The dock that leads from an orthophoto to a reviewed survey."""
