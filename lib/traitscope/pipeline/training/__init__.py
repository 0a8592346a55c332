"""The stages of the commands that train and measure DEN on labelled users."""
