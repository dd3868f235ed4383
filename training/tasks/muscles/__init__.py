"""Key-muscle grades six months after a cord injury, following Wang et al., Sci Rep 2024."""
