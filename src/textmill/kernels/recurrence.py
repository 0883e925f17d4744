"""A GRU over many steps, with one product for all the inputs and a hand-written backward pass."""

from typing import Any

import torch
from torch import Tensor, nn

from textmill.kernels.products import linear, product, sum_rows, weight_gradient
from textmill.models.base.parts import Recurrence


class FusedRecurrence(Recurrence):
    def forward(self, x: Tensor, state: Tensor | None = None) -> Tensor:
        if len(x) == 1 and state is not None and not torch.is_grad_enabled():  # A step of decoding.
            from_input, from_state = (
                product(x[0], self.weight_ih, self.bias_ih),
                product(state, self.weight_hh, self.bias_hh),
            )
            return next_state(from_input, from_state, state)[None]
        return run_gru(self, x, state)


def next_state(from_input: Tensor, from_state: Tensor, state: Tensor, out: Any = (None,) * 4) -> Tensor:
    """One step, from the cell's two products. `out` can take the gates, the recalled and new parts and the result."""
    sizes = 2 * state.shape[-1], state.shape[-1]
    (input_gates, input_new), (state_gates, state_new) = (
        t.split_with_sizes(sizes, -1) for t in (from_input, from_state)
    )
    reset, update = torch.add(input_gates, state_gates, out=out[0]).sigmoid_().chunk(2, -1)
    new = torch.add(input_new, torch.mul(reset, state_new, out=out[1]), out=out[2]).tanh_()
    return torch.lerp(new, state, update, out=out[3])


def run_gru(cell: nn.GRUCell, x: Tensor, state: Tensor | None = None) -> Tensor:
    """x (steps, rows, inputs), state (rows, hidden). Returns the state after each step."""
    gates = linear(x, cell.weight_ih, cell.bias_ih)
    if state is None:
        state = gates.new_zeros(x.shape[1], cell.hidden_size)
    with torch.autocast(x.device.type, enabled=False):
        return _Steps.apply(gates, *(t.to(gates.dtype) for t in (state, cell.weight_hh, cell.bias_hh)))


class _Steps(torch.autograd.Function):
    """`nn.GRU`'s arithmetic with a hand-written backward pass.

    Autograd forms the recurrent weight's gradient once a step. Here it is one product over all steps, as is every
    factor that does not depend on the step after.
    """

    @staticmethod
    def forward(ctx: Any, from_input: Tensor, first: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        steps, (rows, size) = len(from_input), first.shape
        states = first.new_empty(steps + 1, rows, size)
        states[0] = first
        gates = first.new_empty(steps, rows, 2 * size)
        recalled, new = first.new_empty(2, steps, rows, size)
        for t in range(steps):
            kept = gates[t], recalled[t], new[t], states[t + 1]
            next_state(from_input[t], product(states[t], weight, bias), states[t], kept)
        ctx.save_for_backward(states, gates, recalled, new, weight)
        return states[1:]

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, ...]:
        states, gates, recalled, new, weight = ctx.saved_tensors
        (steps, rows, size), before = new.shape, states[:-1]
        reset, update = gates.chunk(2, 2)
        # How each of the three gates' inputs from the state moves the next state; then, in place, their gradients.
        through_new = torch.ops.aten.tanh_backward(1 - update, new)
        factors = new.new_empty(steps, rows, 3, size)
        torch.mul(through_new * recalled, 1 - reset, out=factors[:, :, 0])
        factors[:, :, 1] = torch.ops.aten.sigmoid_backward(before - new, update)
        torch.mul(through_new, reset, out=factors[:, :, 2])
        state_grads = grad.clone(memory_format=torch.contiguous_format)
        carried = torch.zeros_like(new[0])
        for t in reversed(range(steps)):
            total = state_grads[t].add_(carried)
            carried = product(factors[t].mul_(total[:, None]).flatten(1), weight.T).addcmul_(total, update[t])
        flat = factors.view(steps * rows, 3 * size)
        weight_grad, bias_grad = weight_gradient(flat, before.flatten(0, 1)), sum_rows(flat)
        torch.mul(through_new, state_grads, out=factors[:, :, 2])
        return factors.flatten(2), carried, weight_grad, bias_grad
