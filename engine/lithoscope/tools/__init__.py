"""One module per tool. They import their subjects when called, so that `--help` is quick."""
