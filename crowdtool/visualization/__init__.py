"""Pictures of samples, predictions and errors, as RGB arrays."""
