"""The Processing provider, whose algorithms are built from the tools’ declarations."""
