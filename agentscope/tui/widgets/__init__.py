"""The few general widgets that every pane and dialog is made of."""
