"""Environments to learn driving in, and the training of the shipped policy."""

import gymnasium

gymnasium.register(
    "CourierPlanar-v0",
    "courier.learning.planar_env:PlanarEnv",
    vector_entry_point="courier.learning.planar_env:PlanarVectorEnv",
)
gymnasium.register("CourierBullet-v0", "courier.learning.bullet_env:BulletEnv")
