"""Looking into models and datasets: CKA, Grad-CAM, embeddings and the kind of shift."""
