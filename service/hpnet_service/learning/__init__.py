"""What the learner has done and needs, as the database has it. The learner is `hpnet_learning`."""
