"""From words to a vocabulary: word counts, the alphabet, the merge engine, the trainers' base."""
