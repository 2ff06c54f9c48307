"""Using a trained model: its folder, scoring, explanations and export."""
