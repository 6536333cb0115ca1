PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-lowest

demo: .venv/installed
	@mkdir -p demo
	$(BIN)/python -c "from PIL import Image; from skimage import data; Image.fromarray(data.coffee()).save('demo/coffee.jpg', quality=95)"
	$(BIN)/deixis ask demo/coffee.jpg "Is there a spoon?" "What is in the cup?" "How many cups are there?" --explain demo/answers.png
	$(BIN)/deixis choose demo/coffee.jpg "What is in [cup1]?" -a "coffee" -a "flowers" -a "soup" \
		-r "a cup and a spoon sit on a saucer" -r "a vase stands by a window" --explain demo/choice.png
	@echo "See why in demo/answers.png and demo/choice.png."

test: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q

# The main job, with every dependency at its lower bound.
test-lowest:
	.ci/lowest

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	@touch $@
