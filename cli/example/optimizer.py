"""Stochastic gradient descent with momentum and weight decay."""

import numpy as np


class SGD:
    def __init__(self, parameters: dict[str, np.ndarray], learning_rate: float, momentum: float, decay: float) -> None:
        self.parameters = parameters
        self.learning_rate = learning_rate
        self.momentum = momentum
        self.decay = decay
        self.velocities = {name: np.zeros_like(parameter) for name, parameter in parameters.items()}

    def step(self, gradients: dict[str, np.ndarray]) -> None:
        for name, parameter in self.parameters.items():
            velocity = self.velocities[name]
            velocity *= self.momentum
            velocity += gradients[name] + self.decay * parameter
            parameter -= self.learning_rate * velocity
