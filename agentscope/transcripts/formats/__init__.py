"""One module for each transcript format. `registry` lists them."""
