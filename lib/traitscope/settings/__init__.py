"""Every setting, one module for each part of the product, and how they are loaded."""
