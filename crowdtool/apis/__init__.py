"""Using trained models: prediction, export and fine-tuning."""
