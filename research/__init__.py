"""The code that calls a model (the agent, chat, deep research and fact learning), and the numeric tuner."""
