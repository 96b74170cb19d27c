"""Pretrained networks. Only this package imports PyTorch, and only once a network is used."""
