"""Using a saved model. It takes nothing but model.safetensors."""
