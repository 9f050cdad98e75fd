"""The models that a user can name: listing them, and exporting one with its model card."""
