"""The CPU's fast paths, in Numba. Each is tested against its definition in `mgcnn.nn` or `mgcnn.search`.

`forward` has each model's forward pass, once. `scoring` runs it on a stored model without torch, and
`training` runs it inside PyTorch and adds the gradients. All kernels are called through `native`.

Kernels allocate nothing and check no bounds. They address an array by flat position, whatever its shape.
A name that starts with `of_` in a backward pass is a gradient: `of_bias` is that of `bias`.
"""
