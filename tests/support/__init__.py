"""What the black-box tests share: a workspace, a Lab, scripted models and small PDFs."""
