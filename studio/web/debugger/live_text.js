export default {
  template: `<component :is="element" :textContent.prop="text" />`,
  props: { element: String },
  data: () => ({ text: "" }),
  methods: {
    show(text) {
      this.text = text;
    },
  },
};
