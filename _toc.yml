format: jb-book
root: book/index
parts:
  - caption: Foundations
    numbered: 1
    chapters:
      - file: book/chapters/01_langevin
      - file: book/chapters/02_conditional_moments
      - file: book/chapters/03_two_limits
  - caption: Linear drift
    numbered: 1
    chapters:
      - file: book/chapters/04_linear_drift
      - file: book/chapters/05_quadratic_noise
      - file: book/chapters/06_feller
      - file: book/chapters/07_three_halves
  - caption: Nonlinear drift
    numbered: 1
    chapters:
      - file: book/chapters/08_cubic
      - file: book/chapters/09_power_drift
      - file: book/chapters/10_barrier_crossing
      - file: book/chapters/11_what_can_be_known
  - caption: From data to process
    numbered: 1
    chapters:
      - file: book/chapters/12_recovering
      - file: book/chapters/13_choosing_a_model
      - file: book/chapters/14_real_sensor
      - file: book/chapters/15_jumps
      - file: book/chapters/16_changing_process
      - file: book/chapters/17_answers
      - file: book/chapters/18_real_series
  - caption: Your own work
    numbered: 1
    chapters:
      - file: book/chapters/19_your_own_data
      - file: book/chapters/20_adding_a_process
  - caption: Companions to the chapters
    chapters:
      - file: book/reference/lecturers
      - file: book/reference/glossary
      - file: book/reference/notation
      - file: book/reference/equations
      - file: book/reference/corrections
      - file: book/reference/bibliography
  - caption: The toolkit
    chapters:
      - file: book/reference/catalogue
        sections:
          - glob: book/reference/processes/*
      - file: book/reference/models
      - file: book/reference/theory
      - file: book/reference/simulation
      - file: book/reference/data
      - file: book/reference/report
      - file: book/reference/estimation
      - file: book/reference/diagnosing
      - file: book/reference/fitting
      - file: book/reference/sensors
      - file: book/reference/changing
      - file: book/reference/answers
      - file: book/reference/reconstructing
      - file: book/reference/plotting
      - file: book/reference/explorers
      - file: book/reference/command_line
      - file: book/reference/plugins
      - file: book/reference/performance
      - file: book/reference/validation
      - file: book/reference/api
