"""The technical terms of the report, each in the opening words of the book's glossary."""

GLOSSARY = {
    "Autocorrelation": "How strongly a reading resembles the one a given time before it, from 1 "
    "for a copy to 0 for no linear relation.",
    "BIC": "The Bayesian information criterion, a score for choosing between models that rewards "
    "a close fit and charges for each parameter.",
    "Chapman-Kolmogorov": "The statement that two steps of a Markov process, taken one after the "
    "other, must add up to one step of twice the length. Data that break it have a memory beyond "
    "their present value.",
    "Deterministic limit": "What the finite-time coefficients become when the noise is switched "
    "off.",
    "Diffusion": "The strength of the random kicks that a process gets at each value.",
    "Drift": "The average speed and direction in which a process moves from each value.",
    "Independence limit": "What the finite-time coefficients become when readings are so far "
    "apart that each has forgotten the one before.",
    "Kramers-Moyal": "One of a list of numbers that describe the short steps which start at a "
    "given value.",
    "Markov": "A process is Markov if its present value is all that matters for its future.",
    "p-value": "The chance of a result at least as extreme as the one seen, if the assumption "
    "under test were true. A very small one speaks against the assumption.",
    "Pawula ratio": "A measure of how common very large steps are, compared with what bell-shaped "
    "steps would give.",
    "Relative entropy": "A measure of how well two distributions can be told apart, which is zero "
    "if they are the same.",
    "Relaxation time": "The time that a process needs to forget where it started.",
    "Standard error": "The typical distance between an estimate and the truth that comes from "
    "having a limited record. It is the number after ± in a result.",
}
