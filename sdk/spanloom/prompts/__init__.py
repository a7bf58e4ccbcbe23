"""Prompts: fetched by applications, and managed by their developers."""

from spanloom.prompts.fetch import PromptUnavailableError, get_prompt
from spanloom.prompts.manage import Prompts
from spanloom.prompts.prompt import Prompt
from spanloom.prompts.template import MissingVariableError

__all__ = ["MissingVariableError", "Prompt", "PromptUnavailableError", "Prompts", "get_prompt"]
