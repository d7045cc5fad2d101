"""Gaussians, their budgets, and the designs and tables that sample them."""
