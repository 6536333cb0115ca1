"""The papers' equations, literally: one question at a time, loop by loop, with nothing shared or fused."""
