"""The reference circuits of floating-point arithmetic, and their specification."""
