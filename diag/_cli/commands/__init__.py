"""One module for each command. Heavy imports go inside the function that needs them."""
