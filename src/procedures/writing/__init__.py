"""Who writes programs: a capable model, the tracer, or a person who teaches."""
