"""What tests call: `Ui` and `Locator` in `facade`, and one module for each job that they delegate."""
