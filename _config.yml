title: What the samples hide
author: The kmtoolkit developers
only_build_toc_files: true
exclude_patterns:
  [".*", "**/.*", _build, benchmarks, dist, kmtoolkit, plugins, tests, "*.md", book/_ext]

execute:
  # The kmbook extension runs the notebooks, several at a time.
  execute_notebooks: "off"
  stderr_output: warn

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]
  myst_dmath_double_inline: true

html:
  favicon: book/_static/logo.svg
  home_page_in_navbar: true

launch_buttons:
  colab_url: ""
  binderhub_url: ""

sphinx:
  local_extensions:
    kmbook: book/_ext
  extra_extensions:
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon
    - sphinx-mathjax-offline
  recursive_update: true
  config:
    language: en
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_js_files: [book.js]
    html_logo: book/_static/logo.svg
    html_use_index: false
    html_show_copyright: false
    html_context: {default_mode: auto}
    html_theme_options:
      navbar_persistent: []
      logo:
        text: What the samples hide
        alt_text: Front page
    myst_heading_anchors: 3
    nb_merge_streams: true
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    default_role: literal
    add_module_names: false
    nitpick_ignore_regex: [["py:(class|exc|obj)", ".*"]]
    autodoc_typehints: none
    autodoc_member_order: bysource
    napoleon_use_ivar: true
    napoleon_use_rtype: false
    toc_object_entries_show_parents: hide
