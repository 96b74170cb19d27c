"""What the steps that learn share: boosted trees, cross-fitting, and checks of the ground truth."""
