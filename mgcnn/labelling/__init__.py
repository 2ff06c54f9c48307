"""The page on which a user labels pairs and reviews links or groups."""
