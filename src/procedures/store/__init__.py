"""What is kept of procedures: versions, recordings and figures, and their way in and out of a store."""
