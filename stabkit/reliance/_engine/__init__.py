"""What serves only speed, rounding or others' models. A student can skip it."""
